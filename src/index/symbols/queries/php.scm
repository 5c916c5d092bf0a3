; A namespace qualifies nothing: like a package, it spans files.

(function_definition name: (_) @name) @function
(method_declaration name: (_) @name) @function
(property_declaration (property_element (variable_name (name) @name)) (property_hook_list)) @function

(class_declaration name: (_) @name) @type
(interface_declaration name: (_) @name) @type
(trait_declaration name: (_) @name) @type
(enum_declaration name: (_) @name) @type

(const_declaration (const_element . (name) @name)) @constant

; An anonymous class goes by the first type that it extends.
(anonymous_class [(base_clause . (_) @owner) (class_interface_clause . (_) @owner)]) @scope

(namespace_use_declaration) @import
; A path may be joined to a folder, as in `__DIR__ . '/cart.php'`.
(require_expression [(string) (encapsed_string)] @import)
(require_expression (_ [(string) (encapsed_string)] @import))
(require_once_expression [(string) (encapsed_string)] @import)
(require_once_expression (_ [(string) (encapsed_string)] @import))
(include_expression [(string) (encapsed_string)] @import)
(include_expression (_ [(string) (encapsed_string)] @import))
(include_once_expression [(string) (encapsed_string)] @import)
(include_once_expression (_ [(string) (encapsed_string)] @import))

(function_call_expression function: [(name) (qualified_name)] @reference)
(member_call_expression name: (name) @reference)
(nullsafe_member_call_expression name: (name) @reference)
(scoped_call_expression name: (name) @reference)
(object_creation_expression [(name) (qualified_name)] @reference)
(base_clause (_) @reference)
(class_interface_clause (_) @reference)
(use_declaration [(name) (qualified_name)] @reference)
