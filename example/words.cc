// Counts the words of a text that are not among the most common ones.
#include <algorithm>
#include <fstream>
#include <iostream>
#include <map>
#include <string>
#include <vector>

bool is_common(std::vector<std::string> common, const std::string &word) {
    return std::binary_search(common.begin(), common.end(), word);
}

int main(int argc, char **argv) {
    const std::vector<std::string> common = {"a",  "and", "any",  "for", "in",   "is", "of",
                                             "or", "that", "the", "this", "to", "you"};
    std::map<std::string, int> counts;
    std::ifstream text(argc > 1 ? argv[1] : "/dev/stdin");
    for (std::string word; text >> word;) {
        if (!is_common(common, word)) {
            counts[word]++;
        }
    }
    std::cout << counts.size() << " different words\n";
}
