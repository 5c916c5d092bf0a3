(function_declaration name: (identifier) @name) @function
(variable_declaration
  . (identifier) @name
  [(struct_declaration) (enum_declaration) (union_declaration) (opaque_declaration) (error_set_declaration)]) @type

(builtin_function
  (builtin_identifier) @loader
  (arguments (string) @relative_import)
  (#any-of? @loader "@import"))
(call_expression function: (_) @reference)
