CREATE VIEW dbo.big AS
WITH net AS (SELECT id, dbo.net(amount) AS amount FROM dbo.sales)
SELECT n.id, n.amount
FROM net AS n
JOIN Lake.dbo.orders AS o ON o.id = n.id
