SELECT returnflag, linestatus, sum(quantity) AS units, sum(extendedprice * (1 - discount)) AS net, avg(discount), count(*)
FROM lineitem WHERE shipdate < DATE '1998-09-01' GROUP BY 1, 2 ORDER BY 1, 2;
SELECT r.name AS region, sum(l.extendedprice * (1 - l.discount)) AS revenue
FROM lineitem l JOIN orders o ON o.orderkey = l.orderkey JOIN customer c ON c.custkey = o.custkey
JOIN nation n ON n.nationkey = c.nationkey JOIN region r ON r.regionkey = n.regionkey
GROUP BY r.name ORDER BY revenue DESC;
SELECT date_trunc('quarter', orderdate) AS quarter, count(*) AS orders, approx_percentile(totalprice, 0.5) AS median
FROM orders WHERE orderdate >= DATE '1997-01-01' AND orderdate < DATE '1997-01-01' + INTERVAL '1' YEAR GROUP BY 1 ORDER BY 1;
WITH yearly AS (SELECT year(orderdate) AS yr, sum(totalprice) AS total FROM orders GROUP BY 1)
SELECT yr, total, total / lag(total) OVER (ORDER BY yr) - 1 AS growth FROM yearly ORDER BY yr;
SELECT c.mktsegment, count(*) AS idle FROM customer c
WHERE NOT EXISTS (SELECT 1 FROM orders o WHERE o.custkey = c.custkey) GROUP BY c.mktsegment;
SELECT c.custkey, c.name, count(o.orderkey) AS orders, coalesce(sum(o.totalprice), 0) AS spent
FROM customer c LEFT JOIN orders o ON o.custkey = c.custkey GROUP BY c.custkey, c.name ORDER BY spent DESC LIMIT 10;
SELECT shipmode, 100.0 * count_if(receiptdate > commitdate) / count(*) AS late_percent,
  avg(date_diff('day', shipdate, receiptdate)) AS days FROM lineitem GROUP BY shipmode;
SELECT p.brand, sum(l.quantity * ps.supplycost) AS cost
FROM lineitem l JOIN partsupp ps ON ps.partkey = l.partkey AND ps.suppkey = l.suppkey JOIN part p ON p.partkey = l.partkey
WHERE p.type LIKE '%BRASS' GROUP BY p.brand;
SELECT nation, supplier FROM (
  SELECT n.name AS nation, s.name AS supplier, rank() OVER (PARTITION BY n.name ORDER BY s.acctbal DESC) AS place
  FROM supplier s JOIN nation n ON n.nationkey = s.nationkey
) ranked WHERE place = 1;
SELECT orderpriority, orderstatus, count(*) FILTER (WHERE totalprice > 100000) AS large, max_by(clerk, totalprice) AS top_clerk
FROM orders GROUP BY ROLLUP (orderpriority, orderstatus);
SELECT o.orderpriority, sum(o.totalprice) AS total, sum(l.lines) AS lines
FROM orders o JOIN (SELECT orderkey, count(*) AS lines FROM lineitem GROUP BY orderkey) l ON l.orderkey = o.orderkey GROUP BY 1;
SELECT word, count(*) AS parts FROM part CROSS JOIN UNNEST(split(name, ' ')) AS words (word) GROUP BY word ORDER BY parts DESC, word LIMIT 5;
SELECT n.name, count(DISTINCT o.custkey) AS buyers, cardinality(filter(array_agg(o.totalprice), price -> price > 300000)) AS huge
FROM tpch.tiny.orders o, tpch.tiny.customer c, tpch.tiny.nation n
WHERE o.custkey = c.custkey AND c.nationkey = n.nationkey AND c.mktsegment IN ('BUILDING', 'MACHINERY') GROUP BY n.name;
SELECT s.name, s.acctbal FROM supplier s WHERE s.acctbal > (SELECT avg(acctbal) FROM supplier)
  AND s.suppkey IN (SELECT suppkey FROM partsupp WHERE availqty < 50) ORDER BY s.acctbal DESC FETCH FIRST 5 ROWS ONLY;
