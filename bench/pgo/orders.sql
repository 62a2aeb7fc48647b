-- Inserts, indexes, joins, groups, sorts, updates and deletes rows that follow from the seed.
CREATE TABLE customer(id INTEGER PRIMARY KEY, name TEXT, region INTEGER);
CREATE TABLE purchase(id INTEGER PRIMARY KEY, customer INTEGER, amount REAL, note TEXT);
CREATE INDEX purchase_customer ON purchase(customer);

WITH RECURSIVE r(i, x) AS (
    SELECT 1, seed FROM setting
    UNION ALL SELECT i + 1, x * 48271 % 2147483647 FROM r WHERE i < (SELECT size / 10 FROM setting))
INSERT INTO customer SELECT i, printf('customer %x', x), x % 50 FROM r;

WITH RECURSIVE r(i, x) AS (
    SELECT 1, seed + 1 FROM setting
    UNION ALL SELECT i + 1, x * 48271 % 2147483647 FROM r WHERE i < (SELECT size FROM setting))
INSERT INTO purchase
SELECT i, 1 + x % (SELECT size / 10 FROM setting), x % 10000 / 4.0, 'item ' || x FROM r;

CREATE INDEX purchase_note ON purchase(note);

SELECT region, count(*), sum(amount), max(note)
FROM purchase JOIN customer ON customer.id = customer GROUP BY region;
SELECT name, (SELECT sum(amount) FROM purchase WHERE customer = c.id) AS spent
FROM customer c ORDER BY spent DESC, name LIMIT 100;
SELECT count(*) FROM purchase WHERE note LIKE '%12_4%';
SELECT count(DISTINCT substr(note, 6, 4)) FROM purchase;
SELECT sum(place) FROM (
    SELECT rank() OVER (PARTITION BY customer ORDER BY amount) AS place FROM purchase);

UPDATE purchase SET amount = amount * 2, note = upper(note) WHERE id % 3 = 0;
DELETE FROM purchase WHERE customer % 4 = 0;
SELECT count(*), sum(amount), sum(length(note)) FROM purchase;
