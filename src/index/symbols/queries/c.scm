; Also used for C++. A prototype is no definition, so it is left out.

(function_definition declarator: (_) @declarator) @function
(preproc_function_def name: (_) @name) @function

(type_definition type: (_) @value declarator: (_) @declarator) @type
(struct_specifier name: (_) @name body: (_)) @type
(union_specifier name: (_) @name body: (_)) @type
(enum_specifier name: (_) @name body: (_)) @type

(preproc_def name: (_) @name value: (_)) @constant
(declaration declarator: (init_declarator declarator: (_) @declarator)) @constant

(preproc_include path: (_) @import)

(call_expression function: (_) @reference)
