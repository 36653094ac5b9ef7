(comment) @comment
(call !receiver method: (identifier) @_method (#any-of? @_method "require" "require_relative" "load" "autoload")) @import
(call arguments: (argument_list . [(method) (singleton_method)] @wrapped .)) @wrapper

(method name: (_) @name parameters: (_)? @signature) @definition.function
(singleton_method name: (_) @name parameters: (_)? @signature) @definition.function
(class name: [(constant) @name (scope_resolution scope: (_)? @owner name: (_) @name)]) @definition.class
(module name: [(constant) @name (scope_resolution scope: (_)? @owner name: (_) @name)]) @definition.module
(alias name: (_) @name) @definition.function
(call
  method: (identifier) @_method
  arguments: (argument_list . (simple_symbol) @name)
  (#any-of? @_method "define_method" "define_singleton_method" "alias_method" "scope" "task")) @definition.function
(call
  method: (identifier) @_method
  arguments: (argument_list . [(string) (constant) (scope_resolution)] @name)
  block: (_) @body
  (#any-of? @_method "describe" "context" "it" "test" "specify" "feature" "scenario" "shared_examples")) @definition.test
(call
  !receiver
  method: (identifier) @owner
  arguments: (argument_list . (string) @name)
  block: (_) @body
  (#any-of? @owner "get" "post" "put" "patch" "delete")
  (#match? @name "^.[/*]")) @definition.route

(assignment left: [(identifier) (constant)] @name right: (lambda body: (_) @body)) @definition.function
(assignment
  left: [(identifier) (constant)] @name
  right: (call method: (identifier) @_method block: (_) @body)
  (#any-of? @_method "lambda" "proc")) @definition.function
((assignment left: (constant) @name) @definition.constant . (comment)? . (heredoc_body) @tail)
(assignment left: (constant) @name) @definition.constant
(call
  method: (identifier) @_method
  arguments: (argument_list (simple_symbol) @name)
  (#any-of? @_method "attr_reader" "attr_writer" "attr_accessor")) @definition.field
