// A benchmark for the diff. `tax` is inlined into `total` unless TAX says otherwise, and EXTRA adds
// a share of work to `audit`, which has about 3% of the cost.
#ifndef TAX
#define TAX inline
#endif
#ifndef EXTRA
#define EXTRA 0
#endif

template <typename Amount> TAX Amount tax(Amount price) {
    return price / 5 + price % 7;
}

__attribute__((noinline)) static unsigned total(unsigned count) {
    unsigned sum = 0;
    for (unsigned price = 0; price < count; price++) {
        sum += price ^ sum >> 3;
        sum += tax(price + sum);
    }
    return sum;
}

template <int Step> __attribute__((noinline)) unsigned churn(unsigned count) {
    unsigned state = Step;
    for (unsigned i = 0; i < count; i++)
        state = (state ^ state >> 7) * 2654435761u + Step;
    return state;
}

template <int Step> unsigned churn_all(unsigned count) {
    if constexpr (Step == 0)
        return 0;
    else
        return churn<Step>(count * Step / 4) + churn_all<Step - 1>(count);
}

__attribute__((noinline)) unsigned audit(unsigned count) {
    unsigned state = 1;
    for (unsigned i = 0; i < count + count * EXTRA / 100; i++)
        state = (state ^ state >> 7) * 2654435761u + 1;
    return state;
}

#ifndef ROUNDS
#define ROUNDS 1
#endif
volatile unsigned count = 1000, result;

extern "C" void _start() {
    for (unsigned round = 0; round < ROUNDS; round++)
        result = total(count) + churn_all<16>(count) + audit(count + count / 8);
    __asm__ volatile("syscall" : : "a"(60), "D"(0));
}
