(comment) @comment
[(attribute_declaration) (attribute_specifier) (ms_declspec_modifier)] @decorator
(preproc_include) @import
(type_definition type: (_ body: (_)) @wrapped) @wrapper
(declaration type: (_ body: (_)) @wrapped) @wrapper
(field_declaration type: (_ body: (_)) @wrapped) @wrapper
(linkage_specification body: [(function_definition) (declaration)] @wrapped) @wrapper

(function_definition declarator: (_) @declarator body: (_)? @body) @definition.function @signature
(struct_specifier name: (_) @declarator body: (_) @body) @definition.struct
(union_specifier name: (_) @declarator body: (_) @body) @definition.union
(enum_specifier name: (_) @declarator body: (_) @body) @definition.enum
(type_definition declarator: (_) @declarator) @definition.type
(preproc_function_def name: (_) @name) @definition.macro

(declaration declarator: (_) @declarator) @definition.constant
(field_declaration declarator: (_) @declarator) @definition.field
(preproc_def name: (_) @name) @definition.constant
(enumerator name: (_) @name) @definition.field
