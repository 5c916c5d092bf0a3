(function_definition name: (_) @name) @function
(class_definition name: (_) @name) @type

(module (expression_statement (assignment left: (identifier) @name right: (lambda)) @function))
(module (expression_statement (assignment left: (identifier) @name) @constant))

(import_statement name: (_) @import)
(import_from_statement module_name: (_) @import name: (_) @member)
(import_from_statement module_name: (_) @import (wildcard_import))

(call function: (_) @reference)
(class_definition superclasses: (argument_list [(identifier) (attribute)] @reference))
(class_definition superclasses: (argument_list (subscript value: (_) @reference)))
(decorator [(identifier) (attribute)] @reference)
