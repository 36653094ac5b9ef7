(field_definition property: (_) @name value: (_)? @value) @define.variable
(formal_parameters (_) @pattern @define.parameter)
(assignment_expression left: (member_expression object: (this) property: (_) @name) right: (_) @value) @define.attribute

; --- On demand
[(class_declaration (class_heritage (_) @base)) (class (class_heritage (_) @base))]
(formal_parameters (_) @parameter @optional)
