// Scores some players and ranks them. At -O2, most of it is inlined into `play_round`.
#include <algorithm>
#include <array>
#include <cstdint>

struct Player {
    std::uint32_t id;
    std::uint32_t score;
};

using League = std::array<Player, 4096>;

static inline std::uint64_t mix(std::uint64_t x) {
    x = (x ^ (x >> 31)) * 0x7fb5d329728ea185;
    return x ^ (x >> 27);
}

static inline std::uint32_t roll(std::uint64_t seed, int dice) {
    std::uint32_t total = 0;
    for (int die = 0; die < dice; die++) {
        seed = mix(seed + die);
        total += seed % 1000;
    }
    return total;
}

static inline void rank(League &league) {
    std::sort(league.begin(), league.end(),
              [](const Player &a, const Player &b) { return a.score > b.score; });
}

__attribute__((noinline)) std::uint32_t play_round(League &league, std::uint64_t round) {
    for (Player &player : league) {
        player.score = roll(round + player.id, 4);
        player.score += roll(round * player.id, 20);
    }
    rank(league);
    return league.front().id;
}

int main() {
    static League league;
    for (std::uint32_t id = 0; id < league.size(); id++) league[id].id = id;
    std::uint32_t winners = 0;
    for (std::uint64_t round = 1; round <= 1000; round++) winners += play_round(league, round);
    return winners == 0;
}
