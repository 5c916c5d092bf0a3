(method_declaration name: (_) @name) @function
(constructor_declaration name: (_) @name) @function
(compact_constructor_declaration name: (_) @name) @function
(static_initializer "static" @name) @function
(field_declaration
  declarator: (variable_declarator name: (_) @name value: (lambda_expression))) @function

(class_declaration name: (_) @name) @type
(interface_declaration name: (_) @name) @type
(enum_declaration name: (_) @name) @type
(record_declaration name: (_) @name) @type
(annotation_type_declaration name: (_) @name) @type

(field_declaration
  (modifiers "static" "final")
  declarator: (variable_declarator name: (_) @name)) @constant
(constant_declaration declarator: (variable_declarator name: (_) @name)) @constant

; An anonymous class goes by the type that it extends.
(object_creation_expression type: (_) @owner (class_body) @scope)
(enum_constant name: (_) @name body: (_)) @scope

(import_declaration (scoped_identifier) @import)

(method_invocation name: (_) @reference)
(method_reference "::" (identifier) @reference)
(object_creation_expression type: (_) @reference)
(superclass (_) @reference)
(type_list (_) @reference)
