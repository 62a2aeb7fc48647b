// Shapes every line of a text with HarfBuzz, in several scripts' shapers: shape FONT TEXT SECONDS
#include <hb.h>

#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <string>
#include <vector>

static unsigned shape_all(const char *font_path, const std::vector<std::string> &lines) {
    hb_blob_t *blob = hb_blob_create_from_file(font_path);
    hb_face_t *face = hb_face_create(blob, 0);
    hb_font_t *font = hb_font_create(face);
    hb_buffer_t *buffer = hb_buffer_create();
    unsigned glyphs = 0;
    for (hb_script_t script : {HB_SCRIPT_LATIN, HB_SCRIPT_ARABIC, HB_SCRIPT_DEVANAGARI}) {
        for (const std::string &line : lines) {
            hb_buffer_reset(buffer);
            hb_buffer_add_utf8(buffer, line.data(), line.size(), 0, -1);
            hb_buffer_set_script(buffer, script);
            hb_buffer_guess_segment_properties(buffer);
            hb_shape(font, buffer, nullptr, 0);
            glyphs += hb_buffer_get_length(buffer);
        }
    }
    hb_buffer_destroy(buffer);
    hb_font_destroy(font);
    hb_face_destroy(face);
    hb_blob_destroy(blob);
    return glyphs;
}

int main(int argc, char **argv) {
    if (argc != 4) return 2;
    std::ifstream text(argv[2]);
    std::vector<std::string> lines;
    for (std::string line; std::getline(text, line);) lines.push_back(line);
    unsigned long glyphs = 0;
    while (std::clock() < std::atof(argv[3]) * CLOCKS_PER_SEC) glyphs += shape_all(argv[1], lines);
    std::printf("%lu glyphs\n", glyphs);
}
