[(comment) (haddock)] @comment
(import) @import
(local_binds) @scope

(foreign_import (signature) @wrapped) @wrapper
(signature [name: [(variable) @name (prefix_id (_) @name)] names: (binding_list [(variable) @name (prefix_id (_) @name)])]) @definition.function @signature
(function name: [(variable) @name (prefix_id (_) @name)]) @definition.function
(function . (infix operator: [(operator) @name (infix_id (_) @name)])) @definition.function
(local_binds (bind name: (variable) @name) @definition.constant)
(bind name: [(variable) @name (prefix_id (_) @name)]) @definition.function
(pattern_synonym (equation synonym: [(constructor) @name (apply function: (constructor) @name)])) @definition.pattern

(data_type name: (_) @name) @definition.type
(newtype name: (_) @name) @definition.type
(type_synonym name: (_) @name) @definition.type
(type_family name: (_) @name) @definition.type
(data_family name: (_) @name) @definition.type
(class name: (_) @name) @definition.class
(instance name: (_) @name patterns: (_)? @name.end) @definition.instance

(data_constructor [(prefix name: (constructor) @name) @definition.field (record name: (_) @name @definition.field)])
(gadt_constructor name: (_) @name) @definition.field
(field name: (field_name) @name) @definition.field
