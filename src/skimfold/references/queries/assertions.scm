; TypeScript's `<T>x`, which TSX lacks.
; --- On demand
(type_assertion (type_arguments (_) @type)) @form.cast
