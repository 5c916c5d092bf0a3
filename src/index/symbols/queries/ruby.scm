(method name: (_) @name) @function
(singleton_method name: (_) @name) @function

; Methods and tasks that a call defines.
(call
  method: (identifier) @definer
  arguments: (argument_list . (simple_symbol) @name)
  (#any-of? @definer "define_method" "define_singleton_method" "scope" "task")) @function

(class name: (_) @name) @type
(module name: (_) @name) @type

(assignment left: (constant) @name) @constant

(call
  method: (identifier) @loader
  arguments: (argument_list (string) @import)
  (#any-of? @loader "require" "load" "autoload"))
(call
  method: (identifier) @loader
  arguments: (argument_list . (string) @relative_import)
  (#any-of? @loader "require_relative"))

; A call with neither receiver nor arguments looks like a variable, and is missed.
(call method: (_) @reference (#not-match? @reference "^new$"))
(call receiver: (_) @reference method: (_) @method (#any-of? @method "new"))
(superclass [(constant) (scope_resolution)] @reference)
(call
  method: (identifier) @mixer
  arguments: (argument_list [(constant) (scope_resolution)] @reference)
  (#any-of? @mixer "include" "extend" "prepend"))
