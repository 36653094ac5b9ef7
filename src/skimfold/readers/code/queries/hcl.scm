(comment) @comment

(block . (identifier) @owner . [(string_lit) (identifier)]+ @name . (block_start)) @definition.block
(block . (identifier) @name . (block_start)) @definition.block
(config_file (body (attribute (identifier) @name) @definition.key))
(block . (identifier) @_block (body (attribute (identifier) @name) @definition.key) (#eq? @_block "locals"))
(attribute (identifier) @name) @definition.field
