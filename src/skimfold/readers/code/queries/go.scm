(comment) @comment
(import_declaration) @import
(func_literal) @scope
[(type_declaration (_) @wrapped) (const_declaration (_) @wrapped) (var_declaration (var_spec) @wrapped)] @wrapper
[(type_declaration "(") (const_declaration "(")] @group

(function_declaration name: (_) @name body: (_)? @body) @definition.function @signature
(method_declaration
  receiver: (parameter_list (parameter_declaration type: (_) @owner))
  name: (_) @name
  body: (_)? @body) @definition.function @signature
(method_elem name: (_) @name) @definition.function @signature
(type_spec name: (_) @name type: (struct_type)) @definition.struct
(type_spec name: (_) @name type: (interface_type)) @definition.interface
(type_spec name: (_) @name) @definition.type
(type_alias name: (_) @name) @definition.type

(func_literal body: (_) @body) @value.function
(expression_list . (func_literal) @passed .) @passer
(short_var_declaration left: (expression_list . (identifier) @name .) right: (_) @value) @definition.assigned
(assignment_statement left: (expression_list . (identifier) @name .) right: (_) @value) @definition.assigned
(var_spec name: (identifier) @name value: (_)? @value (#not-eq? @name "_")) @definition.constant
(const_spec (identifier) @name) @definition.constant
(type_spec type: (struct_type (field_declaration_list (field_declaration name: (_) @name) @definition.field)))

; Ginkgo's containers and specs, GoConvey's, and subtests.
(var_declaration (var_spec name: (identifier) @_blank value: (expression_list . (call_expression) @wrapped .)) (#eq? @_blank "_")) @wrapper
(call_expression
  function: (_) @_callee
  arguments: (argument_list .
    [(interpreted_string_literal) @name
     (raw_string_literal) @name
     (binary_expression) @name
     (call_expression arguments: (argument_list . (interpreted_string_literal) @name))]
    (func_literal body: (_) @body))
  (#match? @_callee "^((\\w+\\.)?[FPX]?(Describe(Table)?|Context|When|It|Specify|Convey)|(t|b|s|suite)\\.Run)$")) @definition.test
(call_expression
  function: (selector_expression field: (_) @owner)
  arguments: (argument_list . [(interpreted_string_literal) (raw_string_literal)] @name (func_literal body: (_) @body))
  (#match? @owner "^((?i:get|post|put|patch|delete|head|options|any|all)|HandleFunc)$")
  (#match? @name "^.([A-Z]+ )?/")) @definition.route
