CREATE PROCEDURE dbo.fill AS
BEGIN
  SELECT id INTO #new FROM Lake.dbo.orders;
  MERGE dbo.sales AS s USING #new AS n ON s.id = n.id
  WHEN NOT MATCHED THEN INSERT (id) VALUES (n.id);
  EXEC ('DELETE FROM dbo.rates');
END
