(function_definition name: (word) @name) @function

(command
  name: (command_name) @loader
  argument: (word) @import
  (#any-of? @loader "source" "."))
(command name: (command_name) @reference)
