(comment) @comment
(import_statement) @import

(rule_set (selectors) @name (block) @body) @definition.rule
(keyframes_statement (keyframes_name) @name) @definition.animation
(media_statement "@media" @name (_) @name.end . (block)) @definition.rule
(supports_statement "@supports" @name (_) @name.end . (block)) @definition.rule
(scope_statement "@scope" @name) @definition.rule
(at_rule (at_keyword) @name (_) @name.end . (block)) @definition.rule
(at_rule (at_keyword) @name (block)) @definition.rule
(declaration (property_name) @name (#match? @name "^--")) @definition.field
