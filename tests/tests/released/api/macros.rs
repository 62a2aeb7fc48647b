//! Turns a declaration of an item into code that uses the item as a caller could.

/// Compiles only if the items that are in scope under these names are as they are declared here.
///
/// | Declaration | What must hold |
/// |---|---|
/// | `type T: A + B;` | `T` implements these traits. |
/// | `struct T { field: Type, }` | `T` has these fields, and others only after `..`. |
/// | `enum T { Variant(Type), }` | `T` has these variants, and others only after `..`. |
/// | `impl T { fn name(&self) -> Type; }` | `T` has methods that can be called like this. |
/// | `fn name(argument: Type) -> Type;` | The function can be called like this. |
macro_rules! released {
    () => {};

    (type $type:ident $(<$life:lifetime>)?: $($rest:tt)*) => {
        traits!($type [$($life)?] [] $($rest)*);
    };

    (struct $type:ident $(<$life:lifetime>)? { $($fields:tt)* } $($rest:tt)*) => {
        const _: () = {
            fn check<$($life)?>(value: &$type<$($life)?>) {
                fields!(value, $type, $($fields)*);
            }
        };
        released!($($rest)*);
    };

    (struct $type:ident($field_type:ty); $($rest:tt)*) => {
        const _: fn($field_type) -> $type = $type;
        released!($($rest)*);
    };

    (enum $type:ident $(<$life:lifetime>)? { $($variants:tt)* } $($rest:tt)*) => {
        const _: () = {
            fn check<$($life)?>(value: &$type<$($life)?>) {
                variants!(value, $type, [] $($variants)*);
            }
        };
        released!($($rest)*);
    };

    (
        impl $type:ident $(<$life:lifetime>)? {
            $(fn $name:ident $(<$own:lifetime>)? ($($parameters:tt)*) $(-> $result:ty)?;)*
        }
        $($rest:tt)*
    ) => {
        // A type's own method wins over a trait's. Were it gone, the trait's would call itself.
        #[deny(unconditional_recursion)]
        #[allow(clippy::wrong_self_convention, reason = "the names are the released ones")]
        const _: () = {
            trait Methods<$($life)?>: Sized {
                $(fn $name<$($own)?>($($parameters)*) $(-> $result)?;)*
            }
            impl<$($life)?> Methods<$($life)?> for $type<$($life)?> {
                $(fn $name<$($own)?>($($parameters)*) $(-> $result)? {
                    call!(Self::$name, $($parameters)*)
                })*
            }
        };
        released!($($rest)*);
    };

    (fn $name:ident $(<$life:lifetime>)? ($($parameters:tt)*) $(-> $result:ty)?; $($rest:tt)*) => {
        const _: () = {
            fn check<$($life)?>($($parameters)*) $(-> $result)? {
                call!($name, $($parameters)*)
            }
        };
        released!($($rest)*);
    };
}

/// Collects the bounds up to the semicolon, and requires them of the type.
macro_rules! traits {
    ($type:ident [$($life:lifetime)?] [$($bounds:tt)*] ; $($rest:tt)*) => {
        const _: () = {
            fn check<$($life)?>(value: $type<$($life)?>) -> impl $($bounds)* {
                value
            }
        };
        released!($($rest)*);
    };
    ($type:ident $life:tt [$($bounds:tt)*] $next:tt $($rest:tt)*) => {
        traits!($type $life [$($bounds)* $next] $($rest)*);
    };
}

/// Takes a struct apart, and checks the type of each field.
macro_rules! fields {
    ($value:ident, $type:ident, $($field:ident: $field_type:ty,)*) => {
        let $type { $($field: _),* } = $value;
        $(let _: *const $field_type = &raw const $value.$field;)*
    };
    ($value:ident, $type:ident, $($field:ident: $field_type:ty,)* ..) => {
        $(let _: *const $field_type = &raw const $value.$field;)*
    };
}

/// Builds each variant from values of its declared types, and collects a pattern for it. Matching
/// on those patterns alone shows that no variant has been added.
macro_rules! variants {
    ($value:ident, $type:ident, [$($patterns:tt)*]) => {
        match $value {
            $($type::$patterns { .. } => {})*
        }
    };
    ($value:ident, $type:ident, $patterns:tt ..) => {
        let _ = $value;
    };
    ($value:ident, $type:ident, [$($patterns:tt)*] $name:ident, $($rest:tt)*) => {
        let _ = $type::$name;
        variants!($value, $type, [$($patterns)* $name] $($rest)*);
    };
    ($value:ident, $type:ident, [$($patterns:tt)*] $name:ident($($field:ty),*), $($rest:tt)*) => {
        let _: fn($($field),*) -> _ = $type::$name;
        variants!($value, $type, [$($patterns)* $name] $($rest)*);
    };
    (
        $value:ident, $type:ident, [$($patterns:tt)*]
        $name:ident { $($field:ident: $field_type:ty),* }, $($rest:tt)*
    ) => {
        let _ = |$($field: $field_type),*| $type::$name { $($field),* };
        variants!($value, $type, [$($patterns)* $name] $($rest)*);
    };
}

/// Calls a function with the parameters of a signature, whichever kind of `self` it has.
macro_rules! call {
    ($function:expr, $($name:ident: $type:ty),* $(,)?) => {
        $function($($name),*)
    };
    ($function:expr, &mut $self:ident $(, $name:ident: $type:ty)* $(,)?) => {
        $function($self $(, $name)*)
    };
    ($function:expr, $(&)? $self:ident $(, $name:ident: $type:ty)* $(,)?) => {
        $function($self $(, $name)*)
    };
}
