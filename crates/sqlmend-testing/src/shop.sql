CREATE TABLE regions (id INTEGER PRIMARY KEY, name VARCHAR(40) NOT NULL);
INSERT INTO regions VALUES (1, '华北'), (2, '华东'), (3, 'Overseas');

CREATE TABLE customers (
  id INTEGER PRIMARY KEY, name VARCHAR(40) NOT NULL, city VARCHAR(40), region_id INTEGER, phone VARCHAR(20),
  vip BOOLEAN, tenant_id INTEGER NOT NULL, FOREIGN KEY (region_id) REFERENCES regions (id)
);
INSERT INTO customers VALUES
  (1, 'Ann O''Neil', 'Beijing', 1, '555-0101', TRUE, 1), (2, 'Bo Li', 'Beijing', 1, '555-0102', FALSE, 1),
  (3, 'Cy Diaz', 'Shanghai', 2, '555-0103', FALSE, 2), (4, 'Di Wu', 'New York', 3, NULL, FALSE, 2),
  (5, 'Ed Fox', NULL, NULL, NULL, FALSE, 1);

CREATE TABLE orders (
  id INTEGER PRIMARY KEY, customer_id INTEGER, status VARCHAR(12) NOT NULL, amount DECIMAL(10, 2),
  fee_cents INTEGER NOT NULL, ordered_at DATETIME NOT NULL, tenant_id INTEGER NOT NULL,
  FOREIGN KEY (customer_id) REFERENCES customers (id)
);
INSERT INTO orders VALUES
  (1, 1, 'paid', 100.50, 150, '2024-01-05 09:00:00', 1), (2, 1, 'paid', 20.25, 75, '2024-01-31 18:30:00', 1),
  (3, 2, 'cancelled', 35.50, 75, '2024-02-10 12:00:00', 1), (4, 3, 'paid', 300.75, 420, '2024-03-01 08:15:00', 2),
  (5, NULL, 'shipped', NULL, 5, '2024-03-15 10:00:00', 2);

CREATE TABLE products (
  id INTEGER PRIMARY KEY, title VARCHAR(40) NOT NULL, `group` VARCHAR(20), price INTEGER NOT NULL, weight VARCHAR(8),
  list_price VARCHAR(12), added VARCHAR(10), `unit size` INTEGER
);
INSERT INTO products VALUES
  (1, 'Green Tea', 'Drinks', 9, '900', '$1,200', '2023/11/02', 1), (2, 'Teapot', 'Wares', 40, '1200', '$80', '2024/01/09', 2),
  (3, 'Mug', 'Wares', 15, '85', '$15', '2024/10/20', 3);

CREATE TABLE items (
  id INTEGER PRIMARY KEY, order_id INTEGER NOT NULL, product_id INTEGER NOT NULL, quantity INTEGER NOT NULL,
  FOREIGN KEY (order_id) REFERENCES orders (id), FOREIGN KEY (product_id) REFERENCES products (id)
);
INSERT INTO items VALUES (1, 1, 1, 2), (2, 1, 2, 1), (3, 1, 3, 4), (4, 2, 1, 1), (5, 4, 2, 5), (6, 4, 3, 2);

CREATE TABLE refunds (
  id INTEGER PRIMARY KEY, order_id INTEGER NOT NULL, repaid INTEGER NOT NULL, ledger_amount INTEGER NOT NULL,
  FOREIGN KEY (order_id) REFERENCES orders (id)
);
INSERT INTO refunds VALUES (1, 1, 10, -10), (2, 1, 5, -5), (3, 1, 1, -1), (4, 4, 30, -30);

-- As in a warehouse: no keys are declared.
CREATE TABLE dim_stores (store_id INTEGER, store_name VARCHAR(20), rent INTEGER, town VARCHAR(9), opened VARCHAR(10));
INSERT INTO dim_stores VALUES (1, 'Harbour', 500, '吉林市', '12/31/2022'), (2, 'Station', 700, '上海市', '01/15/2023');
CREATE TABLE visits (visit_id INTEGER, store_id INTEGER, minutes INTEGER, mood INTEGER, -- 0=不满意 1=满意
  day_key INTEGER);
INSERT INTO visits VALUES (1, 1, 10, 1, 20240105), (2, 1, 25, 0, 20240210), (3, 1, 5, 1, 20240301), (4, 2, 40, 1, 20240302);
CREATE TABLE moves (source_store_id INTEGER, target_store_id INTEGER, gross_weight INTEGER, net_weight INTEGER);
INSERT INTO moves VALUES (1, 2, 10, 8), (1, 2, 20, 17);
