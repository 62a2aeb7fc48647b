/* Leaves that set up no frame, below callers that do. */
#define LEAF __attribute__((naked, noinline))
#define KEPT __attribute__((noinline))

LEAF void leaf(void) { __asm__("nop; ret"); }
LEAF void other_leaf(void) { __asm__("nop; ret"); }
volatile int done;

static inline __attribute__((always_inline)) void step(void) { leaf(); }

KEPT void once(void) { step(); done = 1; }

KEPT void twice(void) {
    leaf();
    leaf();
    done = 2;
}

KEPT void pointed_at(void) { leaf(); done = 3; }
void (*volatile pointer)(void) = pointed_at;

void (*volatile callback)(void) = other_leaf;
KEPT void calls_back(void) { callback(); done = 4; }

int main(void) {
    once();
    twice();
    pointer();
    calls_back();
    return 0;
}
