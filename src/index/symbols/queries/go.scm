(function_declaration name: (_) @name) @function
(method_declaration
  receiver: (parameter_list (parameter_declaration type: (_) @owner))
  name: (_) @name) @function
(method_elem name: (_) @name) @function
(var_spec name: (identifier) @name value: (expression_list . (func_literal))) @function

(type_spec name: (_) @name) @type
(type_alias name: (_) @name) @type

(const_spec name: (identifier) @name) @constant
(var_spec name: (identifier) @name) @constant

(import_spec path: (_) @import)

(call_expression function: (_) @reference)
(composite_literal type: [(type_identifier) (qualified_type) (generic_type)] @reference)
; Embedding is the nearest that Go has to inheritance.
(field_declaration !name type: (_) @reference)
