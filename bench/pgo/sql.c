/* Runs the SQL on standard input in an in-memory database, and prints a checksum of all rows.
   The table `setting` holds the two arguments: a number of rows and a seed. */
#include <stdio.h>

#include "sqlite3.h"

static int digest(void *state, int columns, char **values, char **names) {
    unsigned long *sum = state;
    for (int i = 0; i < columns; i++)
        for (const char *c = values[i]; c && *c; c++)
            *sum = *sum * 31 + *c;
    return 0;
}

int main(int argc, char **argv) {
    static char script[1 << 16];
    if (argc != 3 || !fread(script, 1, sizeof script - 1, stdin)) {
        fputs("usage: sql ROWS SEED < SCRIPT\n", stderr);
        return 2;
    }
    sqlite3 *db;
    unsigned long sum = 0;
    char *sql = sqlite3_mprintf("CREATE TABLE setting AS SELECT 0+%Q AS size, 0+%Q AS seed; %s",
                                argv[1], argv[2], script);
    if (sqlite3_open(":memory:", &db) || sqlite3_exec(db, sql, digest, &sum, NULL)) {
        fprintf(stderr, "%s\n", sqlite3_errmsg(db));
        return 1;
    }
    printf("%lx\n", sum);
    return sqlite3_close(db);
}
