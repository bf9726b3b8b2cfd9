//! The macros change nothing but the timing, on editions 2021 and 2024.

mod cases;

/// A case that is missing from the list is reported as dead code. The editions run in turn, because
/// states with a given group have the same identity in both.
macro_rules! on_both_editions {
    ($($module:ident { $($case:ident,)* })*) => {$(
        mod $module {$(
            #[test]
            fn $case() {
                println!("edition 2024");
                crate::cases::$module::$case();
                println!("edition 2021");
                timed_state_ui_tests_2021::cases::$module::$case();
            }
        )*}
    )*};
}

on_both_editions! {
    containers {
        what_is_timed_and_what_is_passed_over,
        options_are_inherited,
        a_state_declared_elsewhere,
        another_path_to_the_crate,
    }
    drop_order {
        named_arguments,
        patterns,
        moved_arguments,
        tail_temporaries,
        receivers,
    }
    enums {
        variants_are_described,
        every_way_to_enter_counts,
        discriminants_and_derives_pass_through,
        empty_enums,
    }
    expressions {
        control_flow,
        temporaries,
        assignments,
        options_and_states,
        awaits,
        nested_awaits_keep_their_order,
        an_async_block_is_timed_when_polled,
    }
    fragments {
        expressions_keep_their_grouping,
        other_fragments_keep_their_meaning,
        items_blocks_and_attributes,
        hygiene,
    }
    futures {
        size_grows_by_a_constant_for_each_level,
        return_types,
        moves_between_threads,
        async_trait_in_either_order,
        panics_and_cancellation_close_the_state,
        cancelling_drops_each_future_below_its_caller,
        a_guard_across_an_await_is_open_only_while_its_future_runs,
        an_async_closure_keeps_its_own_awaits,
    }
    large_enum {
        every_variant_has_its_own_state,
    }
    naming {
        methods_are_named_for_their_type,
        descriptions_and_lines,
    }
    shapes {
        exact_call_counts,
    }
}
