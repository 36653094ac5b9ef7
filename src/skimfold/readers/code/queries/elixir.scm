(comment) @comment
(unary_operator operator: "@" operand: (call target: (identifier) @_attribute) (#any-of? @_attribute "doc" "typedoc")) @comment
(unary_operator
  operator: "@"
  operand: (call target: (identifier) @_attribute)
  (#any-of? @_attribute "spec" "impl" "deprecated" "tag")) @decorator
(call target: (identifier) @_macro (#any-of? @_macro "alias" "import" "require" "use")) @import

(call
  target: (identifier) @_macro
  (arguments . [(alias) (atom)] @name)
  (#any-of? @_macro "defmodule" "defprotocol" "defimpl")) @definition.module
(call
  target: (identifier) @_macro
  (arguments . [
    (identifier) @name
    (call target: (_) @name)
    (binary_operator left: [(identifier) @name (call target: (_) @name) (binary_operator operator: _ @name)] operator: "when")
  ] @signature)
  (#match? @_macro "^def(p|n|np|macrop?|guardp?|delegate)?$")) @definition.function
(call
  target: (identifier) @_macro
  (arguments . [(binary_operator operator: _ @name) (unary_operator operator: _ @name)] @signature)
  (#match? @_macro "^def(p|macrop?)?$")
  (#not-eq? @name "when")) @definition.function
(call target: (identifier) @_macro (arguments . (string) @name) (do_block) (#any-of? @_macro "describe" "test")) @definition.test
(unary_operator
  operator: "@"
  operand: (call
    target: (identifier) @_attribute
    (arguments (binary_operator left: [(identifier) @name (call target: (_) @name)] operator: "::")))
  (#any-of? @_attribute "type" "typep" "opaque" "callback" "macrocallback")) @definition.type

(call
  target: (identifier) @_macro
  (arguments [(keywords (pair key: (_) @name)) (list [(atom) @name (keywords (pair key: (_) @name))])])
  (#any-of? @_macro "defstruct" "defexception")) @definition.field
(unary_operator
  operator: "@"
  operand: (call target: (identifier) @name)
  (#not-match? @name "^(\\w*doc|spec|impl|deprecated|\\w*tag|typep?|opaque|\\w*callbacks?|behaviour|compile|derive)$")) @definition.constant
