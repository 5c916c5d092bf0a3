; An extension is qualified by its receiver. A companion object qualifies nothing, since its
; members are called through the class.
(function_declaration [(user_type) (nullable_type)] @owner name: (_) @name) @function
(function_declaration name: (_) @name) @function
(secondary_constructor "constructor" @name) @function
(anonymous_initializer "init" @name) @function

; Properties that run code.
(property_declaration
  [(user_type) (nullable_type)]? @owner
  (variable_declaration (identifier) @name)
  [(getter (function_body)) (setter (function_body))]) @function
(class_body
  (property_declaration
    (variable_declaration (identifier) @name)
    [(property_delegate) (lambda_literal)]) @function)

(class_declaration name: (_) @name) @type
(object_declaration name: (_) @name) @type
(type_alias type: (identifier) @name) @type

(source_file (property_declaration (variable_declaration (identifier) @name)) @constant)
(property_declaration
  (modifiers (property_modifier))
  (variable_declaration (identifier) @name)) @constant

; An anonymous object goes by the first type that it extends.
(object_literal (delegation_specifiers . (_) @owner) (class_body) @scope)
(enum_entry (identifier) @name (class_body)) @scope

(import (qualified_identifier) @import)

(call_expression . (_) @reference)
(callable_reference "::" (identifier) @reference)
(delegation_specifier (user_type) @reference)
(delegation_specifier (_ (user_type) @reference))
