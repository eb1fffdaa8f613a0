tables:
  orders:
    synonyms: 订单
    time: ordered_at
    columns:
      status:
        labels: { paid: 已支付 }
  dim_stores:
    grain: store_id
terms:
  dear order: { table: orders, filters: amount > 100 }
  profit: { unanswerable: costs are not recorded }
metrics:
  revenue:
    synonyms: [sales, 收入]
    table: orders
    sql: SUM(amount)
    filters: status = 'paid'
    dimensions: [regions.name]
  fees:
    table: orders
    sql: SUM(fee_cents) / 100.0
  repayments:
    table: refunds
    sql: SUM(repaid)
    time: orders.ordered_at
  net revenue:
    synonyms: sales
    sql: "{revenue} - {repayments}"
