[(comment) (documentation_comment)] @comment
(annotation) @decorator
[(import_or_export) (part_directive)] @import
[(function_body) (function_expression)] @scope
(method_signature . (_) @wrapped) @wrapper
(declaration (_) @wrapped) @wrapper
(static_final_declaration_list . (_) @wrapped .) @wrapper
(initialized_identifier_list . (_) @wrapped .) @wrapper

(class_definition name: (_) @name body: (_) @body) @definition.class
(class_definition (mixin_application_class . (identifier) @name)) @definition.class
(mixin_declaration (identifier) @name (class_body) @body) @definition.mixin
(extension_declaration name: (_) @name body: (_) @body) @definition.extension
(extension_declaration !name class: (type_identifier) @name body: (_) @body) @definition.extension
(extension_type_declaration name: (_) @name body: (_) @body) @definition.class
(enum_declaration name: (_) @name body: (_) @body) @definition.enum
(type_alias (type_identifier) @name . (type_parameters)? . ["=" (formal_parameter_list)]) @definition.type
(lambda_expression parameters: (function_signature name: (_) @name) body: (_) @body) @definition.function

; The grammar has no node for a whole member: its modifiers, signature and body are siblings.
(function_signature name: (_) @name) @definition.function @signature @statement
(getter_signature name: (_) @name) @definition.function @signature @statement
(setter_signature name: (_) @name) @definition.function @signature @statement
(operator_signature "operator" @name _ @name.end . (formal_parameter_list)) @definition.function @signature @statement
(constructor_signature (identifier) @name . (formal_parameter_list)) @definition.function @signature @statement
(constant_constructor_signature (identifier) @name . (formal_parameter_list)) @definition.function @signature @statement
(factory_constructor_signature (identifier) @name . (formal_parameter_list)) @definition.function @signature @statement
(redirecting_factory_constructor_signature
  (identifier) @name . (formal_parameter_list)) @definition.function @signature @statement

(static_final_declaration . (identifier) @name) @definition.constant @statement
(initialized_identifier . (identifier) @name) @definition.constant @statement
(enum_constant name: (_) @name) @definition.field

(expression_statement
  . (identifier) @_callee
  . (selector (argument_part (arguments
    . (argument . (string_literal) @name .)
    . (argument (function_expression body: (_) @body)))))
  (#any-of? @_callee "group" "test" "testWidgets")) @definition.test
