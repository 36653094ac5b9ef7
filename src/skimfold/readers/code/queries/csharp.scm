[(comment) (documentation_comment)] @comment
(attribute_list) @decorator
(using_directive) @import

(namespace_declaration name: (_) @name) @definition.namespace
(file_scoped_namespace_declaration name: (_) @name) @definition.namespace
(class_declaration name: (_) @name body: (_)? @body) @definition.class @signature
(struct_declaration name: (_) @name body: (_)? @body) @definition.struct @signature
(interface_declaration name: (_) @name body: (_)? @body) @definition.interface @signature
(record_declaration name: (_) @name body: (_)? @body) @definition.record @signature
(enum_declaration name: (_) @name) @definition.enum
(delegate_declaration name: (_) @name) @definition.type
(method_declaration name: (_) @name body: (_)? @body) @definition.function @signature
(local_function_statement name: (_) @name body: (_)? @body) @definition.function @signature
(constructor_declaration name: (_) @name body: (_)? @body) @definition.function @signature
(destructor_declaration "~" @name name: (_) @name.end body: (_)? @body) @definition.function @signature
(operator_declaration "operator" @name operator: _ @name.end body: (_)? @body) @definition.function @signature
(conversion_operator_declaration "operator" @name type: (_) @name.end body: (_)? @body) @definition.function @signature
(property_declaration name: (_) @name) @definition.property
(indexer_declaration "this" @name) @definition.property
(event_declaration name: (_) @name) @definition.property

(lambda_expression body: (_) @body) @value.function
(local_declaration_statement
  (variable_declaration (variable_declarator name: (_) @name (lambda_expression) @value))) @definition.assigned
(field_declaration (variable_declaration (variable_declarator name: (_) @name (lambda_expression)? @value))) @definition.field
(event_field_declaration (variable_declaration (variable_declarator name: (_) @name))) @definition.field
(enum_member_declaration name: (_) @name) @definition.field

(expression_statement (invocation_expression) @wrapped) @wrapper
(invocation_expression
  function: (member_access_expression name: (identifier) @owner)
  arguments: (argument_list . (argument (string_literal) @name) . (argument (lambda_expression body: (_) @body)))
  (#match? @owner "^Map(Get|Post|Put|Patch|Delete)$")) @definition.route
