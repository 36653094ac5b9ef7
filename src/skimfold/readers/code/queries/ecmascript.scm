; What JavaScript and TypeScript share.
(comment) @comment
(decorator) @decorator
(export_statement declaration: (_) @wrapped) @wrapper
(export_statement value: (_) @wrapped) @wrapper
(lexical_declaration . (variable_declarator) @wrapped .) @wrapper
(variable_declaration . (variable_declarator) @wrapped .) @wrapper
(expression_statement (assignment_expression) @wrapped) @wrapper
(assignment_expression right: (assignment_expression) @wrapped) @wrapper

(import_statement) @import
[(arrow_function) (function_expression) (class_static_block) (for_statement)] @scope
(export_statement source: (_)) @import
(call_expression function: (import)) @import
(call_expression function: (identifier) @_callee (#eq? @_callee "require")) @import

(function_declaration name: (_) @name body: (_) @body) @definition.function
(generator_function_declaration name: (_) @name body: (_) @body) @definition.function
(method_definition name: (_) @name body: (_) @body) @definition.function
(class_declaration name: (_) @name body: (_) @body) @definition.class

; A function or class that is an expression goes by the name that it is assigned to, or else by its own.
(variable_declarator name: (identifier) @name value: (_) @value) @definition.constant
(assignment_expression
  left: [(identifier) @name (member_expression object: (_) @owner property: (_) @name)]
  right: (_) @value) @definition.assigned
(pair key: (_) @name value: (_) @value) @definition.assigned
(export_statement "default" @name value: (_) @value) @definition.assigned
(function_expression name: (_) @name body: (_) @body) @definition.function
(generator_function name: (_) @name body: (_) @body) @definition.function
(class name: (_) @name body: (_) @body) @definition.class

(arrow_function body: (_) @body) @value.function
(function_expression body: (_) @body) @value.function
(generator_function body: (_) @body) @value.function
(class body: (_) @body) @value.class
(parenthesized_expression (_) @passed) @passer
(call_expression
  function: [(identifier) (member_expression)] @_callee
  arguments: (arguments . (_) @passed)
  (#match? @_callee "^(React\\.)?(memo|forwardRef|observer|use\\w*(Callback|Event)|debounce|throttle|memoize|once|with[A-Z]\\w*|\\w*[wW]rap\\w*|\\w*Handler)$")) @passer

; `list: procedure.input(...).query(handler)`: a call that takes a function, unless it only works on values.
; TypeScript's `satisfies` or `as` may follow either. JavaScript has no node for those, so a wildcard stands for them.
(pair
  key: (_) @name
  value: [
    (call_expression
      function: (_) @_callee
      arguments: (arguments [(arrow_function) (function_expression) (_ . (parenthesized_expression (arrow_function)))]))
    (_ . (call_expression function: (_) @_callee arguments: (arguments [(arrow_function) (function_expression)])) . _ @_cast)]
  (#any-of? @_cast "satisfies" "as")
  (#not-match? @_callee "\\b(map|flatMap|filter|reduce\\w*|find\\w*|some|every|sort|toSorted|forEach|from|groupBy|replace\\w*|then|catch|finally|set(Timeout|Interval)|useMemo|\\w*[rR]efine|transform|preprocess|default|lazy|test|when|custom|references)$")) @definition.function
; The handler may also be passed by its name, or to an earlier link.
(pair
  key: (_) @name
  value: [
    (call_expression function: (member_expression) @_callee)
    (_ . (call_expression function: (member_expression) @_callee) . _ @_cast)]
  (#any-of? @_cast "satisfies" "as")
  (#match? @_callee "(\\)|[pP]rocedure|[bB]uild(er)?)\\s*\\.(query|mutation|subscription|handler|action|resolver)(\\(|$)")) @definition.function

; `it("title", ...)` with any chain of modifiers and tables before it: `it.concurrent.each([...])("title", ...)`.
(expression_statement
  (call_expression
    function: (_) @_callee
    arguments: (arguments
      . [(string) (template_string) (binary_expression) (member_expression) (identifier)] @name
      [(arrow_function body: (_) @body) (function_expression body: (_) @body)]))
  (#match? @_callee "^([xf]?(describe|it|test)|context|suite|specify|bench|(t|Deno|QUnit)\\.test)($|\\.(?!(before|after)(Each|All)))")) @definition.test

; `app.get("/path", ..., handler)`, where the handler is written in place.
(expression_statement (call_expression function: (member_expression object: (identifier))) @wrapped) @wrapper
(call_expression
  function: (member_expression object: [(identifier) (member_expression)] property: (_) @owner)
  arguments: (arguments
    . [(string) (template_string)] @name
    [(arrow_function body: (_) @body)
     (function_expression body: (_) @body)
     (_ . (parenthesized_expression (arrow_function body: (_) @body)))
     (call_expression arguments: (arguments . [(arrow_function body: (_) @body) (function_expression body: (_) @body)] .))])
  (#any-of? @owner "get" "post" "put" "patch" "delete" "del" "head" "options" "all" "use" "ws")
  (#match? @name "^.[/*]")) @definition.route
; In a chain, the call's node starts at the first link, so each handler runs from its own method name.
(call_expression
  function: (member_expression object: (call_expression) property: (_) @owner @definition.route)
  arguments: (arguments
    . [(string) (template_string)] @name
    [(arrow_function body: (_) @body) (function_expression body: (_) @body)]) @tail
  (#any-of? @owner "get" "post" "put" "patch" "delete" "all")
  (#match? @name "^.[/*]"))
; `router.route("/path").get(...).put(...)` is one definition, and so is `server.route({ url: "/path", ... })`.
(call_expression
  function: (member_expression object: (call_expression) @wrapped property: (_) @_method)
  (#any-of? @_method "get" "post" "put" "patch" "delete" "all")
  (#match? @wrapped "^\\w+\\s*\\.route\\(")) @wrapper
(call_expression
  function: (member_expression object: (identifier) property: (_) @_method)
  arguments: (arguments . [(string) @name (object (pair key: (_) @_key value: (string) @name))] .)
  (#eq? @_method "route")
  (#any-of? @_key "url" "path")
  (#match? @name "^./")) @definition.route
