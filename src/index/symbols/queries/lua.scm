(function_declaration name: (identifier) @name) @function
(function_declaration name: (dot_index_expression table: (_) @owner field: (identifier) @name)) @function
(function_declaration name: (method_index_expression table: (_) @owner method: (identifier) @name)) @function
(assignment_statement
  (variable_list . (identifier) @name)
  (expression_list . (function_definition))) @function
(assignment_statement
  (variable_list . (dot_index_expression table: (_) @owner field: (identifier) @name))
  (expression_list . (function_definition))) @function
(field name: (identifier) @name value: (function_definition)) @function

(function_call
  name: (identifier) @loader
  arguments: (arguments (string) @import)
  (#any-of? @loader "require"))
(function_call name: (_) @reference)
