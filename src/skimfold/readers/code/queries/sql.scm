(comment) @comment
(statement (_ . (keyword_create) (object_reference name: (_) @name))) @definition.table
