[(line_comment) (block_comment)] @comment
(annotation) @decorator
(import) @import
[(lambda_literal) (block)] @scope

(class_declaration "interface" name: (_) @name (class_body)? @body) @definition.interface @signature
(class_declaration name: (_) @name (enum_class_body) @body) @definition.enum
; A spec's tests are an argument of its parent's constructor, and no part of its signature.
(class_declaration
  name: (_) @name
  (delegation_specifiers (delegation_specifier (constructor_invocation
    (value_arguments (value_argument (lambda_literal) @body)))))) @definition.class
(class_declaration name: (_) @name (class_body)? @body) @definition.class @signature
(object_declaration name: (_) @name) @definition.object
(companion_object name: (_) @name) @definition.object
(companion_object "companion" @name !name) @definition.object
(function_declaration (user_type)? @owner . "."? . name: (_) @name (function_body)? @body) @definition.function @signature
(function_declaration name: (_) @name (function_body)? @body) @definition.function @signature
(secondary_constructor "constructor" @name (block)? @body) @definition.function @signature
(anonymous_initializer "init" @name (block) @body) @definition.function
(type_alias type: (_) @name) @definition.type

(property_declaration
  (variable_declaration (identifier) @name)
  [(lambda_literal) @body (anonymous_function (function_body) @body)]) @definition.function
(property_declaration (variable_declaration (identifier) @name)) @definition.constant
(class_parameter ["val" "var"] . (identifier) @name) @definition.field
(enum_entry (identifier) @name) @definition.field

; Kotest's styles and Spek: `test("title") { }`, `"title" { }`, `"title" should { }` and `"title" - { }`.
(call_expression
  . [(call_expression . (identifier) @_callee . (value_arguments . (value_argument . (string_literal) @name .)))
     (call_expression . (navigation_expression
       . (call_expression . (identifier) @_callee . (value_arguments . (value_argument . (string_literal) @name .)))))]
  . (annotated_lambda) @body
  (#match? @_callee "^(?i:[xf]?(test|it|describe|context|should|given|`?when`?|then|and|feature|scenario|expect))$")) @definition.test
(call_expression
  . [(string_literal) @name (call_expression . (navigation_expression . (string_literal) @name . (identifier) @_config))]
  . (annotated_lambda) @body
  (#eq? @_config "config")) @definition.test
(infix_expression
  . (string_literal) @name . (identifier) @_word . (lambda_literal) @body
  (#any-of? @_word "should" "When" "`when`")) @definition.test
(binary_expression left: (string_literal) @name "-" right: (lambda_literal) @body) @definition.test

(call_expression
  . (call_expression . (identifier) @owner . (value_arguments . (value_argument . (string_literal) @name .)))
  . (annotated_lambda) @body
  (#any-of? @owner "get" "post" "put" "patch" "delete" "route" "webSocket")
  (#match? @name "^.[/{]")) @definition.route
