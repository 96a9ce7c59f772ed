CREATE TABLE [dbo].[sales] (
  [id] int NOT NULL,
  [amount] decimal(18,2) NULL DEFAULT 7,
  [card] varchar(20) MASKED WITH (FUNCTION = 'default()') NULL
);
GO
ALTER TABLE [dbo].[sales] ADD CONSTRAINT pk PRIMARY KEY NONCLUSTERED (id) NOT ENFORCED;
