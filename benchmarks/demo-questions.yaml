# Questions about the demo, for comparing models. A model wrote them and their SQL. Ask them as of 2026-06-15.
- question: How many customers have no phone number?
  tags: [english]
  sql: SELECT COUNT(*) FROM customers WHERE phone IS NULL
- question: 有多少客户没有电话号码？
  tags: [chinese]
  sql: SELECT COUNT(*) FROM customers WHERE phone IS NULL
- question: What is the name of the most expensive product?
  tags: [english]
  sql: SELECT name FROM products ORDER BY price_cents DESC LIMIT 1
- question: 最贵的商品叫什么名字？
  tags: [chinese]
  sql: SELECT name FROM products ORDER BY price_cents DESC LIMIT 1
- question: How many customers does each segment have?
  tags: [english]
  sql: SELECT segment, COUNT(*) FROM customers GROUP BY segment
- question: 每种客户类型各有多少客户？
  tags: [chinese]
  sql: SELECT segment, COUNT(*) FROM customers GROUP BY segment
- question: How many orders were cancelled last month?
  tags: [english]
  sql: SELECT COUNT(*) FROM orders WHERE status = 'C' AND ordered_at >= '2026-05-01' AND ordered_at < '2026-06-01'
- question: 上个月有多少订单被取消？
  tags: [chinese]
  sql: SELECT COUNT(*) FROM orders WHERE status = 'C' AND ordered_at >= '2026-05-01' AND ordered_at < '2026-06-01'
- question: How many customers have never placed an order?
  tags: [english]
  sql: SELECT COUNT(*) FROM customers WHERE id NOT IN (SELECT customer_id FROM orders)
- question: 有多少客户从未下过订单？
  tags: [chinese]
  sql: SELECT COUNT(*) FROM customers WHERE id NOT IN (SELECT customer_id FROM orders)
- question: How many wholesale customers are in East China?
  tags: [english]
  sql: SELECT COUNT(*) FROM customers c JOIN regions r ON r.id = c.region_id WHERE r.name = '华东' AND c.segment = 'Wholesale'
- question: 华东有多少批发客户？
  tags: [chinese]
  sql: SELECT COUNT(*) FROM customers c JOIN regions r ON r.id = c.region_id WHERE r.name = '华东' AND c.segment = 'Wholesale'
- question: Which categories have more than three products? Give only the categories.
  tags: [english]
  sql: SELECT category FROM products GROUP BY category HAVING COUNT(*) > 3
- question: 哪些品类的商品超过三种？只列出品类。
  tags: [chinese]
  sql: SELECT category FROM products GROUP BY category HAVING COUNT(*) > 3
- question: How many different orders have had a refund?
  tags: [english]
  sql: SELECT COUNT(DISTINCT order_id) FROM refunds
- question: 有多少个不同的订单发生过退款？
  tags: [chinese]
  sql: SELECT COUNT(DISTINCT order_id) FROM refunds
- question: How much did wholesale customers bring in as revenue?
  tags: [english]
  sql: SELECT SUM(o.total_cents) / 100.0 FROM orders o JOIN customers c ON c.id = o.customer_id WHERE o.status = 'P' AND c.segment = 'Wholesale'
- question: 批发客户一共带来了多少收入？
  tags: [chinese]
  sql: SELECT SUM(o.total_cents) / 100.0 FROM orders o JOIN customers c ON c.id = o.customer_id WHERE o.status = 'P' AND c.segment = 'Wholesale'
- question: What was the revenue from customers who signed up in 2025?
  tags: [english]
  sql: SELECT SUM(o.total_cents) / 100.0 FROM orders o JOIN customers c ON c.id = o.customer_id WHERE o.status = 'P' AND c.signed_up_on >= '2025-01-01' AND c.signed_up_on < '2026-01-01'
- question: 2025年注册的客户带来了多少收入？
  tags: [chinese]
  sql: SELECT SUM(o.total_cents) / 100.0 FROM orders o JOIN customers c ON c.id = o.customer_id WHERE o.status = 'P' AND c.signed_up_on >= '2025-01-01' AND c.signed_up_on < '2026-01-01'
- question: How many different customers have placed a large order?
  tags: [english]
  sql: SELECT COUNT(DISTINCT customer_id) FROM orders WHERE total_cents >= 100000
- question: 有多少不同的客户下过大额订单？
  tags: [chinese]
  sql: SELECT COUNT(DISTINCT customer_id) FROM orders WHERE total_cents >= 100000
- question: What was the largest single refund, in yuan?
  tags: [english]
  sql: SELECT MAX(amount_cents) / 100.0 FROM refunds
- question: 最大的一笔退款是多少元？
  tags: [chinese]
  sql: SELECT MAX(amount_cents) / 100.0 FROM refunds
