(class_definition superclasses: (_ (_) @_base) body: (_) @body (#match? @_base "^(\\w+\\.)?Protocol\\b")) @scope.class @interface
(class_definition body: (_) @body) @scope.class
[(function_definition body: (_) @body) (lambda body: (_) @body)] @scope.function
[(list_comprehension) (set_comprehension) (dictionary_comprehension) (generator_expression)] @scope.block

(decorated_definition
  (decorator [(identifier) @_name (attribute attribute: (_) @_name)])
  definition: (function_definition name: (_) @name) @define.property
  (#match? @_name "property$"))
(function_definition name: (_) @name) @define.function
(class_definition name: (_) @name) @define.class
(function_definition type_parameters: (_ (type [(identifier) @name (constrained_type . (type (identifier) @name))]) @define.generic))
(class_definition type_parameters: (_ (type [(identifier) @name (constrained_type . (type (identifier) @name))]) @define.generic))
(type_alias_statement left: (type [(identifier) @name (generic_type (identifier) @name)]) right: (_) @value) @define.variable
(assignment
  left: (identifier) @name
  right: (call function: [(identifier) @_name (attribute attribute: (_) @_name)]) @define.generic
  (#eq? @_name "TypeVar"))

(parameters "(" . (comment)* . (identifier) @name @receiver @define.parameter (#any-of? @name "self" "cls"))
(parameters (identifier) @name @define.parameter)
(lambda_parameters (identifier) @name @define.parameter)
(default_parameter name: (identifier) @name) @define.parameter
(typed_parameter . (identifier) @name type: (_) @type) @define.parameter
(typed_parameter . (list_splat_pattern (identifier) @name) @rest type: (_) @type) @define.parameter
(typed_default_parameter name: (_) @name type: (_) @type) @define.parameter
(dictionary_splat_pattern (identifier) @name) @value @define.variable
(list_splat_pattern (identifier) @name) @value @define.variable

(assignment left: (identifier) @name type: (_) @_type right: (_) @value (#match? @_type "(TypeAlias|Final)$")) @define.variable
(assignment left: (identifier) @name type: (_) @type) @define.variable
(assignment left: (identifier) @name right: (_) @value) @define.variable
(assignment left: [(pattern_list) (tuple_pattern) (list_pattern)] @pattern right: (_) @value) @define.variable
(assignment left: (attribute object: (identifier) @_self attribute: (_) @name) type: (_) @type (#eq? @_self "self")) @define.attribute
(assignment left: (attribute object: (identifier) @_self attribute: (_) @name) right: (_) @value (#eq? @_self "self")) @define.attribute
(pattern_list (attribute object: (identifier) @_self attribute: (_) @name) @define.attribute (#eq? @_self "self"))
(named_expression name: (_) @name value: (_) @value) @define.hoisted
(for_statement left: (_) @pattern right: (_) @each @define.variable)
(for_in_clause left: (_) @pattern right: (_) @each @define.variable)
(with_item value: (as_pattern . (_) @entered alias: (_ (_) @pattern)) @define.variable)
(except_clause value: (as_pattern . (_) @type alias: (_ (_) @pattern)) @define.variable)
(case_pattern (dotted_name . (identifier) @name .)) @define.variable
(keyword_pattern (dotted_name . (identifier) @name .)) @define.variable
(splat_pattern (identifier) @name) @define.variable
(as_pattern (case_pattern) (identifier) @name) @define.variable
(global_statement (identifier) @name) @global @define.outer
(nonlocal_statement (identifier) @name) @define.outer

(import_statement name: (dotted_name . (identifier) @name @source) @define.import)
(import_statement name: (aliased_import name: (_) @source alias: (_) @name) @define.import)
(import_from_statement module_name: (_) @source name: (dotted_name (identifier) @name @imported) @define.import)
(import_from_statement module_name: (_) @source name: (aliased_import name: (_ (identifier) @imported) alias: (_) @name) @define.import)
(import_from_statement module_name: (_) @source (wildcard_import)) @define.star

(return_statement (_) @define.result)
(lambda body: (_) @define.result)
(yield "yield" . (_) @define.yielded)
([(if_statement condition: (call function: (identifier) @_test arguments: (_ . (identifier) @name . (_) @type)) consequence: (_) @within)
  (elif_clause condition: (call function: (identifier) @_test arguments: (_ . (identifier) @name . (_) @type)) consequence: (_) @within)
  (boolean_operator left: (call function: (identifier) @_test arguments: (_ . (identifier) @name . (_) @type)) "and" right: (_) @within)] @define.narrowed
  (#eq? @_test "isinstance"))
([(assert_statement . (call function: (identifier) @_test arguments: (_ . (identifier) @name . (_) @type)))
  (if_statement
    condition: (not_operator (call function: (identifier) @_test arguments: (_ . (identifier) @name . (_) @type)))
    consequence: (_ [(return_statement) (raise_statement) (continue_statement)] .))] @define.narrowed @after
  (#eq? @_test "isinstance"))

; --- On demand
(attribute object: (_) @object attribute: (_) @member)
(call function: (_) @object arguments: (argument_list (keyword_argument name: (_) @keyword)))
(class_pattern . (dotted_name) @object (case_pattern (keyword_pattern . (identifier) @member)))
(class_definition superclasses: (_ (keyword_argument name: (_) @ignore)))
(dotted_name (identifier) @object . (identifier) @member)
(import_statement name: [(dotted_name) @region.ignored (aliased_import name: (_) @region.ignored)])
(import_from_statement module_name: (_) @region.ignored)
[(import_statement) (import_from_statement)] @region.import
(decorator (attribute object: (identifier) @region.definition attribute: (_) @_name) (#any-of? @_name "setter" "deleter"))
(call function: [(identifier) @_name (attribute attribute: (_) @_name)] arguments: (_ . (_) @object . (string) @region.naming)
  (#match? @_name "^((get|set|has|del)attr|object|spy)$"))
(call function: (identifier) @_name arguments: (_ . (_) @_of . (string) @region.probe)
  (#eq? @_name "hasattr") (#not-match? @_of "^(self|cls)$"))
([(comparison_operator (string) @region.naming (attribute object: (_) @object attribute: (_) @_name))
  (subscript value: (attribute object: (_) @object attribute: (_) @_name) subscript: (string) @region.naming)]
  (#eq? @_name "__dict__"))
(assignment left: (identifier) @own right: (_) @region.naming (#any-of? @own "__slots__" "__match_args__"))
(call function: (attribute attribute: (_) @_name) arguments: (_) @region.fixtures (#any-of? @_name "usefixtures" "getfixturevalue"))
(decorated_definition (decorator) @_name definition: (function_definition name: (_) @region.fixture)
  (#match? @_name "^@(\\w+\\.)?fixture\\b") (#not-match? @_name "\\bname *="))
(type) @region.quoting
([(assignment left: (identifier) @_name right: (_) @region.quoting @region.import)
  (augmented_assignment left: (identifier) @_name right: (_) @region.quoting @region.import)]
  (#eq? @_name "__all__"))
(call function: [(identifier) @_name (attribute attribute: (_) @_name)] arguments: (_ . (string) @region.quoting) (#eq? @_name "cast"))
(call function: [(identifier) @_name (attribute attribute: (_) @_name)] arguments: (_ (keyword_argument value: (string) @region.quoting)) (#eq? @_name "TypeVar"))
(subscript value: (_) @_name subscript: (_) @region.quoting (#match? @_name "\\b(Optional|Union|List|Dict|Tuple|Type|Callable|Iterable|Sequence)$"))
([(subscript value: (_) @_name) (generic_type . (identifier) @_name)] @region.text (#match? @_name "Literal$"))
(generic_type . (identifier) @_name (type_parameter (type) (type) @region.text) (#eq? @_name "Annotated"))

(class_definition superclasses: (argument_list [(identifier) (attribute) (subscript) (call)] @base))
[(function_definition parameters: (_) @parameters) (lambda parameters: (_) @parameters)]
(function_definition return_type: (_) @returns)
(parameters . (_) @parameter @receiver (#match? @receiver "^(self|cls)\\b"))
(parameters [(identifier) (typed_parameter type: (_) @type)] @parameter)
(parameters [(default_parameter) (typed_default_parameter type: (_) @type)] @parameter @optional)
(parameters [(list_splat_pattern) (dictionary_splat_pattern) (typed_parameter [(list_splat_pattern) (dictionary_splat_pattern)])] @parameter @rest)
(call arguments: (argument_list (keyword_argument name: (_) @_name value: (_) @bound)) (#eq? @_name "bound"))
(type (constrained_type (type) (type) @bound))

((identifier) @form.self (#eq? @form.self "Self"))
((attribute attribute: (_) @_name) @form.self (#eq? @_name "Self"))
((attribute object: (_) @value attribute: (_) @_name) @form.same (#eq? @_name "__class__"))
((call function: (identifier) @_name arguments: (argument_list . (_) @value .)) @form.same (#eq? @_name "type"))
((call function: (identifier) @_name) @form.super (#eq? @_name "super"))
((call function: [(identifier) @_name (attribute attribute: (_) @_name)] arguments: (_ . (_) @type . (_) .)) @form.cast (#eq? @_name "cast"))
((call function: [(identifier) @_name (attribute attribute: (_) @_name)]
   arguments: (_ . (string . (string_start) . (string_content) @source . (string_end)) .)) @form.module
  (#any-of? @_name "import_module" "importorskip"))
(call function: (_) @function arguments: (_) @arguments) @form.call
((attribute attribute: (_) @value) @form.same (#not-eq? @value "__class__"))
(subscript value: (_) @value subscript: (slice)) @form.same
(subscript value: (_) @value subscript: (_) @item) @form.generic
(generic_type . (_) @value (type_parameter) @types) @form.generic
(member_type (type) @object (identifier) @member @value) @form.same
(dotted_name (identifier) @value .) @form.same
[(type (_) @value) (parenthesized_expression (_) @value) (union_type (_) @value) (boolean_operator (_) @value)
 (module . (expression_statement . (_) @value .) .) (assignment right: (_) @value) (named_expression value: (_) @value)
 (string . (string_start) . (string_content) @value . (string_end))] @form.same
(binary_operator operator: "|" right: (_) @value) @form.same
(binary_operator left: (_) @value operator: "|") @form.same
(conditional_expression . (_) @value) @form.same
(conditional_expression (_) @value .) @form.same
(await (_) @value) @form.await
(keyword_argument) @form.keyword
(string_content) @form.quoted
[(list (_) @item) (set (_) @item) (list_comprehension body: (_) @item) (set_comprehension body: (_) @item) (generator_expression body: (_) @item)] @form.list
[(tuple (_) @item) (expression_list (_) @item)] @form.tuple
[(none) (ellipsis)] @form.none
[(string) (concatenated_string) (integer) (float) (true) (false) (list) (tuple) (dictionary) (dictionary_comprehension)
 (list_splat_pattern) (dictionary_splat_pattern)] @form.literal

[(pattern_list (list_splat_pattern) . (_)) (tuple_pattern (list_splat_pattern) . (_))] @pattern.shifted
(list_splat_pattern (_) @inner) @pattern.shifted
[(pattern_list (_) @inner) (tuple_pattern (_) @inner) (list_pattern (_) @inner) (tuple (_) @inner)] @pattern.tuple
[(attribute) (subscript)] @pattern.none
