; What JavaScript and TypeScript share.

(function_declaration name: (_) @name) @function
(generator_function_declaration name: (_) @name) @function
(method_definition name: (_) @name) @function
(class_declaration name: (_) @name) @type

(variable_declarator
  name: (identifier) @name
  value: [(arrow_function) (function_expression) (generator_function)] @value) @function
(assignment_expression
  left: [(identifier) (member_expression)] @name
  right: [(arrow_function) (function_expression) (generator_function)] @value) @function
(pair key: (_) @name value: [(arrow_function) (function_expression)] @value) @function
(variable_declarator name: (identifier) @name value: (class) @value) @type

; Wrappers that hand back the function that they are given.
(variable_declarator
  name: (identifier) @name
  value: (call_expression function: (_) @wrapper) @value
  (#any-of? @wrapper
    "useCallback" "memo" "forwardRef" "React.useCallback" "React.memo" "React.forwardRef"
    "debounce" "throttle")) @function

(function_expression name: (_) @name) @function
(class name: (_) @name) @type
(export_statement value: [(arrow_function) (function_expression)] @value) @function
(export_statement value: (class) @value) @type

(program
  (_ (variable_declarator name: (identifier) @name value: (_) @value) @constant)
  (#not-match? @value "^require\\("))
(export_statement
  declaration: (_ (variable_declarator name: (identifier) @name value: (_) @value) @constant))

(import_statement source: (_) @import)
(export_statement source: (_) @import)
(call_expression
  function: [(identifier) (import)] @loader
  arguments: (arguments . (string) @import)
  (#any-of? @loader "require" "import"))

(call_expression function: (_) @reference)
(new_expression constructor: (_) @reference)
