CREATE TABLE towns (id INT PRIMARY KEY, name VARCHAR(20));
INSERT INTO towns VALUES (1, 'Leeds'), (2, 'St Ives');
CREATE TABLE members (id INT PRIMARY KEY, name VARCHAR(20), home INT, work INT, level INT, on_trial BOOLEAN, joined DATE, quit DATE);
INSERT INTO members VALUES (1, 'Ada', 1, 2, 1, FALSE, '2023-05-01', NULL), (2, 'Bo', 2, 2, 2, NULL, '2024-01-10', NULL),
  (3, 'Cy', 1, 1, 2, TRUE, '2024-02-01', NULL), (4, 'Di', 2, 1, 1, FALSE, '2023-06-01', '2024-02-20');
CREATE TABLE tiers (member_id INT, tier VARCHAR(9), since DATE, upto DATE);
INSERT INTO tiers VALUES (1, 'basic', '2023-05-01', '2024-02-01'), (1, 'gold', '2024-02-01', NULL), (2, 'basic', '2024-01-10', NULL);
CREATE TABLE dues (id INT, member_id INT, amount INT, currency VARCHAR(3), rate INT, state VARCHAR(9), method VARCHAR(20), rating INT, paid DATETIME, arrived INT);
INSERT INTO dues VALUES
  (1, 1, 10, 'EUR', 1, 'ok', 'card', 4, '2024-01-31 23:30:00', 1), (2, 1, 99, 'EUR', 1, 'ok', 'card', 5, '2024-02-01 00:00:00', 1),
  (2, 1, 20, 'EUR', 1, 'ok', 'card', 5, '2024-02-01 00:00:00', 2), (3, 2, 15, 'GBP', 2, 'ok', 'direct_debit', -1, '2024-02-10 09:00:00', 1),
  (4, 3, 500, 'EUR', 1, 'ok', 'card', 1, '2024-02-11 09:00:00', 1), (5, 4, 7, 'EUR', 1, 'ok', NULL, 3, '2024-02-12 09:00:00', 1),
  (6, NULL, 100, 'EUR', 1, 'ok', 'cash', NULL, '2024-03-05 09:00:00', 1), (7, 1, 4, 'EUR', 1, 'bounced', 'card', NULL, '2024-02-15 09:00:00', 1),
  (8, 1, 5, 'EUR', 1, 'ok', 'card', NULL, '2023-02-15 09:00:00', 1);
CREATE TABLE old_dues (id INT, amount INT);
INSERT INTO old_dues VALUES (1, 10);
CREATE TABLE lockers (taken DATE, hall VARCHAR(9), used INT);
INSERT INTO lockers VALUES ('2024-01-31', 'a', 5), ('2024-02-01', 'a', 6), ('2024-02-01', 'b', 2), ('2024-02-29', 'a', 10), ('2024-03-10', 'a', 11);
