[(line_comment) (block_comment)] @comment
[(annotation) (marker_annotation)] @decorator
(import_declaration) @import

(class_declaration name: (_) @name body: (_) @body) @definition.class
(interface_declaration name: (_) @name body: (_) @body) @definition.interface
(annotation_type_declaration name: (_) @name body: (_) @body) @definition.interface
(enum_declaration name: (_) @name body: (_) @body) @definition.enum
(record_declaration name: (_) @name body: (_) @body) @definition.record
(module_declaration name: (_) @name) @definition.module
(method_declaration name: (_) @name body: (_)? @body) @definition.function @signature
(constructor_declaration name: (_) @name body: (_) @body) @definition.function
(compact_constructor_declaration name: (_) @name body: (_) @body) @definition.function
(annotation_type_element_declaration name: (_) @name) @definition.function

(lambda_expression body: (_) @body) @value.function
(local_variable_declaration (variable_declarator name: (_) @name value: (lambda_expression) @value)) @definition.assigned
(field_declaration (variable_declarator name: (_) @name value: (_)? @value)) @definition.field
(constant_declaration (variable_declarator name: (_) @name value: (_)? @value)) @definition.field
(enum_constant name: (_) @name) @definition.field
