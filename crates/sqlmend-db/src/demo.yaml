# What the demo shop's tables mean. `sqlmend init --json-schema` describes every key.
fiscal_year_start: 1
week_start: monday

tables:
  regions:
    synonyms: [地区, 区域, area]
    columns:
      name:
        labels: { 华北: North China, 华东: East China, 华南: South China, 西南: Southwest China, 海外: Overseas }
  customers:
    synonyms: [客户, 顾客, client, buyer]
    columns:
      segment:
        synonyms: [客户类型, customer type]
        labels: { Retail: 零售, Wholesale: 批发, Corporate: 企业 }
      signed_up_on:
        synonyms: [注册, signed up, joined]
  products:
    synonyms: [商品, 产品]
    columns:
      category:
        synonyms: [品类, 类别]
      price_cents:
        unit: cents
        synonyms: [价格]
  orders:
    description: One row for each order
    synonyms: [订单]
    grain: id
    time: ordered_at
    columns:
      status:
        labels: { P: [paid, 已支付], U: [unpaid, 未支付], C: [cancelled, canceled, 已取消, 取消] }
      total_cents:
        unit: cents
      ordered_at:
        synonyms: [order date, placed, 下单日期, 下单时间]
      paid_at:
        synonyms: [payment date, 支付日期, 支付时间]
  order_items:
    synonyms: [订单明细, order line]
  refunds:
    synonyms: [退款]
    time: refunded_at
    columns:
      reason:
        synonyms: [原因]

relationships:
  - { from: orders.customer_id, to: customers.id }

dimensions:
  region: { sql: regions.name, synonyms: [地区, 区域, area] }
  segment: { sql: customers.segment, synonyms: [客户类型, customer type] }
  product: { sql: products.name, synonyms: [商品, 产品] }
  category: { sql: products.category, synonyms: [品类, 类别] }
  reason: { sql: refunds.reason, synonyms: [原因] }

terms:
  large order:
    synonyms: [big order, 大额订单, 大单]
    table: orders
    filters: total_cents >= 100000
  profit:
    synonyms: [margin, 利润, 毛利]
    unanswerable: the shop does not record what its products cost

metrics:
  revenue:
    description: Paid orders, before refunds
    # Both revenues are called "sales", so a question about sales is asked which it means.
    synonyms: [gross revenue, gross sales, sales, 收入, 营收, 销售额]
    table: orders
    sql: SUM(total_cents) / 100.0
    equivalents: SUM(order_items.quantity * order_items.unit_price_cents) / 100.0
    filters: status = 'P'
    unit: yuan
    decimals: 2
    dimensions: [region, segment]
  refunded amount:
    synonyms: [refund amount, total refunds, 退款金额, 退款额]
    table: refunds
    sql: SUM(amount_cents) / 100.0
    unit: yuan
    decimals: 2
    dimensions: [region, segment, reason]
  net revenue:
    description: Revenue less the refunds made in the same period
    synonyms: [net sales, sales, 净收入, 净销售额, 销售额]
    sql: "{revenue} - {refunded amount}"
    unit: yuan
    decimals: 2
  average order value:
    synonyms: [AOV, 客单价]
    table: orders
    sql: AVG(total_cents) / 100.0
    filters: status = 'P'
    unit: yuan
    decimals: 2
  paid orders:
    synonyms: [order count, 订单数]
    table: orders
    sql: COUNT(*)
    filters: status = 'P'
  refund rate:
    description: The period's refunds, over its revenue
    synonyms: [退款率]
    sql: "{refunded amount} / {revenue}"
    unit: percent
  cumulative revenue:
    synonyms: [累计收入]
    of: revenue
    since: year
  units sold:
    synonyms: [销量]
    table: order_items
    sql: SUM(quantity)
    filters: orders.status = 'P'
    # With two time columns, a question about a period is asked which it means.
    time: [orders.ordered_at, orders.paid_at]
    dimensions: [category, product, region]
