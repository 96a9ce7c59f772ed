CREATE FUNCTION dbo.net(@amount decimal(18,2)) RETURNS decimal(18,2) AS
BEGIN RETURN @amount * 0.8 END
