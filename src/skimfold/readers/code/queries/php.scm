(comment) @comment
(attribute_list) @decorator
[(namespace_use_declaration) (require_expression) (require_once_expression) (include_expression) (include_once_expression)] @import

(namespace_definition name: (_) @name body: (_)) @definition.namespace
(class_declaration name: (_) @name body: (_) @body) @definition.class
(interface_declaration name: (_) @name body: (_) @body) @definition.interface
(trait_declaration name: (_) @name body: (_) @body) @definition.trait
(enum_declaration name: (_) @name body: (_) @body) @definition.enum
(function_definition name: (_) @name body: (_) @body) @definition.function
(method_declaration name: (_) @name body: (_)? @body) @definition.function @signature
(assignment_expression
  left: (variable_name (name) @name)
  right: [(anonymous_function body: (_) @body) (arrow_function body: (_) @body)]) @definition.function

(const_declaration (const_element . (name) @name)) @definition.constant
(function_call_expression
  function: (name) @_function
  arguments: (arguments . (argument [(string) (encapsed_string)] @name))
  (#eq? @_function "define")) @definition.constant
(property_declaration (property_element (variable_name (name) @name))) @definition.field
(enum_case name: (_) @name) @definition.field

; Pest's tests, with any calls chained to them, such as `->with([...])`.
(member_call_expression object: [(function_call_expression) (member_call_expression)] @wrapped) @wrapper
(expression_statement [(function_call_expression) (member_call_expression) (scoped_call_expression)] @wrapped) @wrapper
(member_call_expression object: (scoped_call_expression) @wrapped) @wrapper
(function_call_expression
  function: (name) @_function
  arguments: (arguments
    . (argument [(string) (encapsed_string)] @name)
    . (argument [(anonymous_function body: (_) @body) (arrow_function body: (_) @body)])?)
  (#any-of? @_function "it" "test" "describe" "arch")) @definition.test
([(scoped_call_expression
    name: (name) @owner
    arguments: (arguments
      . (argument [(string) (encapsed_string)] @name)
      . (argument [(anonymous_function body: (_) @body) (arrow_function body: (_) @body)])))
  (member_call_expression
    object: (variable_name)
    name: (name) @owner
    arguments: (arguments
      . (argument [(string) (encapsed_string)] @name)
      . (argument [(anonymous_function body: (_) @body) (arrow_function body: (_) @body)])))] @definition.route
  (#any-of? @owner "get" "post" "put" "patch" "delete" "any")
  (#match? @name "^./"))
