; A return type counts as a name too, but follows the parameters.
(function_declaration name: _ @name "(") @function
(protocol_function_declaration name: _ @name "(") @function
(init_declaration "init" @name) @function
(deinit_declaration "deinit" @name) @function
(subscript_declaration "subscript" @name) @function

; Properties that run code.
(property_declaration name: (_) @name [(computed_property) (willset_didset_block)]) @function
(class_body
  (property_declaration
    name: (_) @name
    value: [(lambda_literal) (call_expression . (lambda_literal))]) @function)

(class_declaration "extension" name: (_) @name) @scope
(class_declaration name: (_) @name) @type
(protocol_declaration name: (_) @name) @type
(typealias_declaration "typealias" . (_) @name) @type

(source_file (property_declaration name: (_) @name) @constant)
(property_declaration (modifiers (property_modifier "static")) name: (_) @name) @constant

(import_declaration (identifier) @import)

; The grammar reads a subscript as a call too.
(call_expression . (_) @reference (call_suffix [(value_arguments "(") (lambda_literal)]))
(constructor_expression constructed_type: (_) @reference)
(inheritance_specifier inherits_from: (_) @reference)
