/* timed-state for C and C++.
 *
 *     timed_state_t kernel = timed_state_define("solver", "kernel");
 *     timed_state_begin(kernel);
 *     ...
 *     timed_state_end(kernel);
 *
 * Any thread may call any function at any time. Text is UTF-8 and is copied. A mistake, such as a
 * null handle or a missing end, never harms the program: the first one gets a warning.
 */
#ifndef TIMED_STATE_H
#define TIMED_STATE_H

#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Handles need no freeing. They hold on all threads of the process that defined them. */
typedef struct timed_state_opaque_state *timed_state_t;
typedef struct timed_state_opaque_counter *timed_state_counter_t;

/* What kind of work a state does. Reports and trace formats classify states by it. */
typedef enum timed_state_role {
    TIMED_STATE_ROLE_FUNCTION = 0,
    TIMED_STATE_ROLE_CODE = 1,
    TIMED_STATE_ROLE_POINT_TO_POINT = 2,
    TIMED_STATE_ROLE_BARRIER = 3,
    TIMED_STATE_ROLE_ONE_TO_ALL = 4,
    TIMED_STATE_ROLE_ALL_TO_ONE = 5,
    TIMED_STATE_ROLE_ALL_TO_ALL = 6,
    TIMED_STATE_ROLE_COLLECTIVE = 7,
    TIMED_STATE_ROLE_FILE_IO = 8,
    TIMED_STATE_ROLE_RMA = 9,
    TIMED_STATE_ROLE_ALLOCATE = 10,
    TIMED_STATE_ROLE_REALLOCATE = 11,
    TIMED_STATE_ROLE_DEALLOCATE = 12,
    TIMED_STATE_ROLE_LOCK = 13
} timed_state_role_t;

/* Asks for the report at exit. A TIMED_STATE_* variable or timed-state run does that too. */
void timed_state_init(void);

/* The state with this group and name, in whichever language it was first defined. Each call takes
 * a lock and a look-up, so keep the handle of a state that is entered often. */
timed_state_t timed_state_define(const char *group, const char *name);

/* The same with another role than TIMED_STATE_ROLE_CODE. That of the first definition stands. */
timed_state_t timed_state_define_with_role(const char *group, const char *name,
                                           timed_state_role_t role);

/* Begins a call of the state, below the calling thread's innermost call in any language. */
void timed_state_begin(timed_state_t state);

/* Ends the calling thread's latest call of the state, and any that it has begun since. */
void timed_state_end(timed_state_t state);

/* A kind of work, such as ("flops", NULL) or ("traffic", "B"). Reports show it with its rate. */
timed_state_counter_t timed_state_define_counter(const char *name, const char *unit);

/* Charges an amount of work to the calling thread's innermost state. */
void timed_state_count(timed_state_counter_t counter, uint64_t amount);

/* Says that one time step has ended. Call it once a step on each rank; it is not collective. */
void timed_state_step(void);

/* Attaches a fact to the profile, replacing an earlier one with the same key. */
void timed_state_set_metadata(const char *key, const char *value);

/* Turns every state off, on all threads, and on again. Open calls go on being timed. */
void timed_state_pause(void);
void timed_state_resume(void);

#ifdef __cplusplus
}

namespace timed_state {

/* A call that lasts until the end of a scope, also if an exception leaves that. */
class scope {
public:
    explicit scope(timed_state_t state) noexcept : state_(state) { timed_state_begin(state); }
    ~scope() { timed_state_end(state_); }
    scope(const scope &) = delete;
    scope &operator=(const scope &) = delete;

private:
    timed_state_t state_;
};

namespace detail {

/* Remembers the state that one TIMED_STATE_SCOPE named first, to spare its later calls the look-up. It
 * has no destructor, so it still works in the destructors of other static objects. */
class first_state {
public:
    first_state(const char *group, const char *name, bool is_fixed) noexcept
        : state_(timed_state_define(group, name)), is_fixed_(is_fixed), group_(group), name_(name) {}

    timed_state_t unless_other(const char *group, const char *name) const noexcept {
        return is_fixed_ || (name_.is(name) && group_.is(group)) ? state_ : timed_state_define(group, name);
    }

private:
    /* A copy of a name. One that is null or too long equals no other. */
    class text {
    public:
        explicit text(const char *from) noexcept : is_copied_(false), copy_() {
            for (size_t at = 0; from && !is_copied_ && at < sizeof copy_; at++)
                is_copied_ = !(copy_[at] = from[at]);
        }
        bool is(const char *other) const noexcept { return is_copied_ && other && !strcmp(copy_, other); }

    private:
        bool is_copied_;
        char copy_[127];
    };

    timed_state_t state_;
    bool is_fixed_;
    text group_, name_;
};

/* Whether this source code of an argument is one string literal. */
inline bool is_literal(const char *code) noexcept {
    const char *end = *code == '"' ? strchr(code + 1, '"') : nullptr;
    return end && !end[1];
}

} // namespace detail
} // namespace timed_state

/* Times the rest of the enclosing scope. The group and the name may differ from call to call. */
#define TIMED_STATE_SCOPE(group, name) TIMED_STATE_SCOPE_AT_(group, name, __LINE__)
#define TIMED_STATE_SCOPE_AT_(group, name, line) TIMED_STATE_SCOPE_NAMED_(group, name, line)
#define TIMED_STATE_SCOPE_NAMED_(group, name, line)                                                \
    const ::timed_state::scope timed_state_scope_##line(                                           \
        [](const char *timed_state_group, const char *timed_state_name) {                          \
            static const ::timed_state::detail::first_state timed_state_first(                     \
                timed_state_group, timed_state_name,                                               \
                ::timed_state::detail::is_literal(#group) && ::timed_state::detail::is_literal(#name)); \
            return timed_state_first.unless_other(timed_state_group, timed_state_name);            \
        }(group, name))

#endif
#endif
