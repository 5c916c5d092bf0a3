(function_definition name: (_) @name) @function
(class_definition name: (_) @name) @type

(module (expression_statement (assignment left: (identifier) @name right: (lambda)) @function))
(module (expression_statement (assignment left: (identifier) @name) @constant))

(import_statement name: (_) @import)
(import_from_statement module_name: (_) @import name: (_) @member)
(import_from_statement module_name: (_) @import (wildcard_import))
