RETURN {size: {w: 2, h: 3.0}, tags: ['a', null]} AS box
