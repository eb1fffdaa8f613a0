CREATE TABLE ports (id INTEGER PRIMARY KEY, name VARCHAR(40), is_test BOOLEAN);
INSERT INTO ports VALUES (1, 'Skye', FALSE), (2, 'Mull', FALSE), (3, 'Iona', FALSE), (4, 'Dry run', TRUE);
CREATE TABLE crossings (
  id INTEGER PRIMARY KEY, port_id INTEGER REFERENCES ports (id), sailed_on DATE, fuel INTEGER, toll INTEGER, wind INTEGER,
  margin INTEGER, logged_at BIGINT, left_at DATETIME, docked_at DATETIME
);
INSERT INTO crossings VALUES
  (1, 1, '2024-01-01', 10, 2, 12, -100, 1704103200000, '2024-01-01 08:00:00', '2024-01-01 10:00:00'),
  (2, 1, '2024-02-05', 10, NULL, -999, 60, 1707127200000, '2024-02-05 08:00:00', '2024-02-06 11:00:00'),
  (3, 1, '2024-04-08', 40, 3, 18, 90, 1712570400000, '2024-04-08 08:00:00', '2024-04-08 09:00:00'),
  (4, 2, '2024-12-30', 100, 5, 30, 45, 1735552800000, '2024-12-30 08:00:00', '2024-12-30 12:00:00');
CREATE TABLE crossings_bak_0301 (
  id INTEGER, port_id INTEGER, sailed_on DATE, fuel INTEGER, toll INTEGER, wind INTEGER, margin INTEGER, logged_at BIGINT
);
INSERT INTO crossings_bak_0301 SELECT id, port_id, sailed_on, fuel, toll, wind, margin, logged_at FROM crossings WHERE id < 3;
CREATE TABLE fares (
  id INTEGER PRIMARY KEY, crossing_id INTEGER REFERENCES crossings (id), rider VARCHAR(20), amount INTEGER, amount_usd INTEGER,
  currency VARCHAR(3), tip_cents INTEGER, card_no VARCHAR(24), deleted_at DATETIME
);
INSERT INTO fares VALUES
  (1, 1, 'ann', 20, 25, 'GBP', 150, '6200000000000000011', NULL),
  (2, 1, 'bo', 20, 25, 'GBP', 0, '6200000000000000012', NULL),
  (3, 2, 'ann', 30, 33, 'EUR', 250, '6200000000000000011', NULL),
  (4, 3, 'cy', 8, 10, 'GBP', 0, '7100000000000000000', '2024-05-01 00:00:00');
CREATE TABLE `gateScans` (`eventId` INTEGER, gate VARCHAR(10), `receivedAt` DATETIME);
INSERT INTO `gateScans` VALUES
  (1, 'A', '2024-01-01 08:00:00'), (1, 'A', '2024-01-01 08:05:00'), (2, 'B', '2024-01-01 09:00:00'), (3, 'A', '2024-01-02 09:00:00');
CREATE TABLE port_owners (port_id INTEGER, company VARCHAR(20), valid_from DATE, valid_to DATE);
INSERT INTO port_owners VALUES (1, 'North', '2020-01-01', '2024-03-01'), (1, 'West', '2024-03-01', NULL), (2, 'West', '2020-01-01', NULL);
CREATE TABLE decks (ship_no INTEGER, deck_no INTEGER, label VARCHAR(10), PRIMARY KEY (ship_no, deck_no));
INSERT INTO decks VALUES (1, 1, 'cars'), (1, 2, 'lounge'), (2, 1, 'freight');
CREATE TABLE berths (
  id INTEGER PRIMARY KEY, ship_no INTEGER, deck_no INTEGER, beds INTEGER, FOREIGN KEY (ship_no, deck_no) REFERENCES decks (ship_no, deck_no)
);
INSERT INTO berths VALUES (1, 1, 1, 2), (2, 1, 2, 4), (3, 2, 1, 1);
CREATE TABLE chuanpiao (id INTEGER PRIMARY KEY, jine INTEGER, bizhong VARCHAR(3), shifou_shanchu INTEGER);
INSERT INTO chuanpiao VALUES (1, 100, 'CNY', 0), (2, 50, 'HKD', 0), (3, 70, 'CNY', 1);
CREATE TABLE `旅客` (`编号` INTEGER PRIMARY KEY, `公司` VARCHAR(40), `是否测试` INTEGER);
INSERT INTO `旅客` VALUES (1, '中国远洋运输集团', 0), (2, '长江航运公司', 0), (3, '长江航运公司', 1);
CREATE TABLE `油料库存` (`日期` DATE, `油库编号` INTEGER, `库存量` INTEGER, `入库量` INTEGER);
INSERT INTO `油料库存` VALUES ('2024-01-01', 1, 10, 1), ('2024-01-01', 2, 20, 2), ('2024-01-02', 1, 11, 3), ('2024-01-02', 2, 25, 4);
CREATE TABLE claims (id INTEGER PRIMARY KEY, stage INTEGER, details VARCHAR(100), weight REAL);
INSERT INTO claims VALUES
  (1, 1, '{"via": "Phone", "bags": 9}', 16777216), (2, 2, '{"via": "Desk", "bags": 10}', 1), (3, 2, '{"via": "Phone", "bags": 2}', 1);
