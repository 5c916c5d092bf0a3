; Every definition is a call of a macro.
(call
  target: (identifier) @definer
  (arguments . (alias) @name)
  (#any-of? @definer "defmodule" "defprotocol" "defimpl")) @type
(call
  target: (identifier) @definer
  (arguments . (identifier) @name)
  (#any-of? @definer "def" "defp" "defmacro" "defmacrop" "defguard" "defdelegate")) @function
(call
  target: (identifier) @definer
  (arguments . (call target: (identifier) @name))
  (#any-of? @definer "def" "defp" "defmacro" "defmacrop" "defguard" "defdelegate")) @function
(call
  target: (identifier) @definer
  (arguments . (binary_operator left: (call target: (identifier) @name)))
  (#any-of? @definer "def" "defp" "defmacro" "defmacrop" "defguard" "defdelegate")) @function

(call
  target: (identifier) @loader
  (arguments . (alias) @import)
  (#any-of? @loader "alias" "import" "require" "use"))
(call target: (_) @reference (#not-match? @reference "^(def[a-z]*|alias|import|require|use|if|case|cond|with|for)$"))
