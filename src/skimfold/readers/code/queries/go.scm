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
(var_spec name: (identifier) @name value: (_)? @value) @definition.constant
(const_spec (identifier) @name) @definition.constant
(type_spec type: (struct_type (field_declaration_list (field_declaration name: (_) @name) @definition.field)))
