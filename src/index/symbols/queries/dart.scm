(function_declaration signature: (_ name: (_) @name)) @function
(getter_declaration signature: (_ name: (_) @name)) @function
(setter_declaration signature: (_ name: (_) @name)) @function
(local_function_declaration (function_signature name: (_) @name)) @function

; A named constructor has two names, as in `Cart.empty`, and goes by the second.
(method_declaration (method_signature (_ name: (identifier) name: (identifier) @name))) @function
(method_declaration (method_signature (_ name: (identifier) @name))) @function
(method_declaration
  (method_signature (operator_signature "operator" @prefix operator: _ @name))) @function
(declaration (_ name: (identifier) name: (identifier) @name parameters: (_))) @function
(declaration (_ name: (identifier) @name parameters: (_))) @function

(class_declaration name: (_) @name) @type
(mixin_declaration name: (_) @name) @type
(enum_declaration name: (_) @name) @type
(extension_type_declaration name: (_) @name) @type
(type_alias (type_identifier) @name) @type

; An extension is qualified by the type that it extends.
(extension_declaration class: (_) @owner) @scope

(static_final_declaration name: (_) @name) @constant

(uri) @import

(call_expression function: (_) @reference)
(cascade_call_expression property: (_) @reference)
(new_expression type: (_) @reference)
(const_object_expression type: (_) @reference)
(constructor_invocation type: (type_identifier) @reference)
(superclass type: (_) @reference)
(interfaces (type) @reference)
(mixins (type) @reference)
